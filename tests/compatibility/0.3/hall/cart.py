class Cart:
    """A hasty one does not light up, and knows no pause."""

    def __init__(self, hasty):
        self.hasty, self.due, self.lit = hasty, None, False

    def step(self, observation):
        actions = []
        for message in observation["messages"]:
            if message["name"] == "go":
                self.due = observation["t"] + message["args"]["way"] / 0.5
                actions.append({"name": "knock"})
            elif message["name"] == "seen":
                self.lit = not self.hasty
            elif self.hasty:
                raise ValueError(message["name"])
        if self.due is not None and observation["t"] >= self.due:
            self.due = None
            actions.append({"name": "arrived"})
        return {"command": {"speed": 0 if self.due is None else 0.5}, "actions": actions, "values": {"lit": self.lit}}
