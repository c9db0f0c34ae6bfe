XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
FEATURES = {
    ("Move", "until"): "destination",
    ("Argument", "value"): "expression",
    **{(kind, "name"): "message" for kind in ("Send", "Drop", "Delay")},
}


def read_xmi(): ...
