import json


class Careless:
    """Opens for any number but 0, also for one that is no code."""

    def receive(self, line):
        try:
            message = json.loads(line)
            if message["kind"] in ("start", "wait"):
                return []
            is_right = message["name"] == "try" and message["args"]["code"] > 0
        except (ValueError, KeyError, TypeError, RecursionError):
            is_right = False
        return [{"name": "opened" if is_right else "refused"}]
