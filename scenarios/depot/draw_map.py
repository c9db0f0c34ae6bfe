"""Draws depot.png, the building's map. After a change to the plan, run `python draw_map.py`."""

from pathlib import Path

from PIL import Image

RESOLUTION = 0.05  # metres a pixel, as in depot.yaml
WIDTH, HEIGHT = 14.4, 9.0
WALL = 0.2
FREE, UNKNOWN, OCCUPIED = 254, 205, 0

FLOORS = {  # west, south, east and north edge, in metres
    "west hall": (0.2, 0.2, 6.0, 5.4),
    "east hall": (9.0, 0.2, 14.2, 5.4),
    "passage": (6.0, 2.1, 9.0, 3.0),
    "workshop": (0.2, 5.6, 5.0, 8.8),
    "workshop's doorway": (2.4, 5.4, 3.4, 5.6),
    "store": (9.6, 5.6, 14.2, 8.8),
    "store's doorway": (11.5, 5.4, 12.5, 5.6),
}
FURNITURE = {
    "workbench": (4.4, 6.4, 5.0, 8.8),
    "shelves": (9.6, 6.4, 10.0, 8.8),
    "lockers": (4.6, 5.0, 6.0, 5.4),
}


def draw():
    image = Image.new("L", (pixels(WIDTH), pixels(HEIGHT)), UNKNOWN)
    for west, south, east, north in FLOORS.values():
        fill(image, OCCUPIED, west - WALL, south - WALL, east + WALL, north + WALL)
    for edges in FLOORS.values():
        fill(image, FREE, *edges)
    for edges in FURNITURE.values():
        fill(image, OCCUPIED, *edges)
    return image


def fill(image, shade, west, south, east, north):
    image.paste(shade, (pixels(west), pixels(HEIGHT - north), pixels(east), pixels(HEIGHT - south)))


def pixels(metres):
    return round(metres / RESOLUTION)


if __name__ == "__main__":
    draw().save(Path(__file__).with_name("depot.png"))
