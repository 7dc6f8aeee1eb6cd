"""Build assets/fonts: the Latin, Greek and Cyrillic of Noto Sans, under a name of their own.

    apt install fonts-noto-core fonts-noto-extra && pip install fonttools
    python scripts/build_fonts.py /usr/share/fonts/truetype/noto

Noto Sans is under the SIL Open Font License 1.1.
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

FONTS = Path(__file__).resolve().parent.parent / "assets" / "fonts"
UNICODES = "20-7e,a0-24f,259,2b0-36f,370-52f,1e00-1eff,2010-2044,20a0-20bf,2116,2122,2212"
FAMILY_NAME_IDS = (1, 3, 4, 6, 16)


def main(noto: Path) -> None:
    for face in ("Regular", "Bold", "Italic", "SemiBold"):
        font = TTFont(noto / f"NotoSans-{face}.ttf")
        subsetter = subset.Subsetter(subset.Options(hinting=False, notdef_outline=True))
        subsetter.populate(unicodes=subset.parse_unicodes(UNICODES))
        subsetter.subset(font)
        # An installed Noto Sans must not take its place, or pictures would differ by machine.
        for name in font["name"].names:
            if name.nameID in FAMILY_NAME_IDS:
                name.string = name.toUnicode().replace("Noto", "Mapsieve")
        font.save(FONTS / f"{face.lower()}.ttf")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
