"""Draws a terminal's cells as an image."""

from PIL import Image, ImageDraw, ImageFont

from terminal import Cell, Terminal

WIDTH, HEIGHT, MARGIN, FONT_SIZE = 9, 19, 12, 15
DARK, LIGHT = ((216, 220, 226), (24, 27, 33)), ((36, 41, 47), (253, 253, 251))
BARS, COLUMNS = "▏▎▍▌▋▊▉█", "▁▂▃▄▅▆▇█"

Colour = tuple[int, int, int]


def palette(number: int) -> Colour:
    """xterm's colours from 16 up, which are all that the viewer uses when it has 256."""
    if number >= 232:
        grey = 8 + 10 * (number - 232)
        return grey, grey, grey
    red, green, blue = (
        55 + 40 * level if level else 0
        for level in ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    )
    return red, green, blue


def cells_of(screen: Terminal) -> list[list[Cell]]:
    return [[screen.cell(y, x) for x in range(screen.width)] for y in range(screen.height)]


def picture(cells: list[list[Cell]], theme: tuple[Colour, Colour] = DARK) -> Image.Image:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{kind}.ttf", FONT_SIZE) for kind in ("", "-Bold")]
    size = len(cells[0]) * WIDTH + 2 * MARGIN, len(cells) * HEIGHT + 2 * MARGIN
    image = Image.new("RGB", size, theme[1])
    draw = ImageDraw.Draw(image)
    for row, line in enumerate(cells):
        for column, cell in enumerate(line):
            ink, paper = (own if n is None else palette(n) for n, own in zip(cell.colours, theme))
            x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
            right, bottom = x + WIDTH - 1, y + HEIGHT - 1
            draw.rectangle((x, y, right, bottom), paper)
            # Terminals draw these themselves, so that they join up.
            if cell.text and cell.text in BARS:
                end = x + max(WIDTH * (BARS.index(cell.text) + 1) // 8 - 1, 0)
                draw.rectangle((x, y, end, bottom - (paper == theme[1])), ink)
            elif cell.text and cell.text in COLUMNS:
                top = bottom - HEIGHT * (COLUMNS.index(cell.text) + 1) // 8 + 1
                draw.rectangle((x, top, right, bottom - 1), ink)
            elif cell.text == "─":
                draw.line((x, y + HEIGHT // 2, right, y + HEIGHT // 2), ink)
            elif cell.text == "│":
                draw.line((x + WIDTH // 2, y, x + WIDTH // 2, bottom), ink)
            else:
                draw.text((x, y), cell.text, ink, fonts[cell.bold])
    return image
