"""Draws docs/board.svg: the board on the scripted day. Run `python -m scripts.board_picture`."""

import asyncio
import re
import tempfile
from pathlib import Path

from dia.commands.engine.request import Program
from dia_cli.board.app import Board
from dia_cli.board.backend import Backend
from scripts.scripted_day import Day

PICTURE = Path(__file__).parents[1] / "docs/board.svg"


async def picture(day, size=(156, 46)):
    board = Board(Backend(Program(), day.store, str(day.folder / "main")))
    async with board.run_test(size=size) as pilot:
        while board.snapshot is None:
            await pilot.pause(0.05)
        await pilot.pause(0.5)
        svg = board.export_screenshot(simplify=True)
    # Viewers that show a README fetch no web fonts.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,")
    # The exporter gives a wide character one column, which would squeeze Chinese.
    svg = re.sub(r' textLength="[\d.]+"(?=[^>]*>[^<]*[\u4e00-\u9fff])', "", svg)
    return re.sub(r"(?m)[ \t]+$", "", svg)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Day(f"{folder}/store", f"{folder}/shop") as day:
        svg, scratch = asyncio.run(picture(day.play().need_the_person())), f"{folder}/shop/checkout"
        PICTURE.write_text(svg.replace(scratch, "~/shop/checkout".ljust(len(scratch), "\xa0")))
