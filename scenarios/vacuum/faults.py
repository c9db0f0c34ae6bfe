"""Controllers with one plausible flaw each, for `situate assess`."""

from controller import Controller


class OneMessage(Controller):
    """It reads one message a step, and loses the others."""

    def step(self, observation):
        return super().step(observation | {"messages": observation["messages"][:1]})


class Asleep(Controller):
    """While it is paused, it listens to its user alone."""

    def handle(self, name, args, now):
        return [] if self.paused and name not in ("pause", "resume") else super().handle(name, args, now)


class Dizzy(Controller):
    """It trusts no sighting that it makes while it turns."""

    def alert(self, being, now):
        return super().alert(being, now) if self.course is None else []


class AlertsOnce(Controller):
    """It alerts nobody twice, however long ago they met."""

    alerted = frozenset()

    def alert(self, being, now):
        known, self.alerted = self.alerted, self.alerted | {being}
        return [] if being in known else super().alert(being, now)


class Nagging(Controller):
    """With a low battery, it adds a request for a charge to whatever it reports."""

    is_low = False

    def handle(self, name, args, now):
        self.is_low |= name == "batteryLow"
        return super().handle(name, args, now)

    def report(self, noise, now):
        actions = super().report(noise, now)
        if self.is_low:
            actions.append({"name": "requestCharge"})
        return actions


class Hurried(Controller):
    """With a low battery it no longer slows down, so as to finish in time."""

    def handle(self, name, args, now):
        if name == "batteryLow":
            self.creep = self.cruise
        return super().handle(name, args, now)


class Eager(Controller):
    """It acknowledges a pause before it stands."""

    def handle(self, name, args, now):
        actions = super().handle(name, args, now)
        self.owes_acknowledgement = False
        if name == "pause":
            actions.append({"name": "acknowledge"})
        return actions


class Toggling(Controller):
    """A second pause makes it go on."""

    def handle(self, name, args, now):
        return super().handle("resume" if name == "pause" and self.paused else name, args, now)


class Startled(Controller):
    """An unusual noise ends a pause."""

    def report(self, noise, now):
        self.paused = False
        return super().report(noise, now)
