"""A controller with a flaw that shows only when two requirements meet."""

from controller import Controller

RECORDING = 1.0  # seconds


class Distracted(Controller):
    """It records an unusual noise for its report, and mutes its loudspeaker meanwhile. A muted alert is lost."""

    muted_until = -1.0

    def report(self, noise, now):
        self.muted_until = now + RECORDING
        return super().report(noise, now)

    def alert(self, being, now):
        return [] if now < self.muted_until else super().alert(being, now)
