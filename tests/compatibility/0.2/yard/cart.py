class Cart:
    def __init__(self, cruise):
        self.cruise = cruise

    def step(self, observation):
        seen = [message for message in observation["messages"] if message["name"] == "seen"]
        horns = [{"name": "horn", "args": message["args"]} for message in seen]
        return {"command": {"speed": self.cruise}, "actions": horns}
