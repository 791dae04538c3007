"""What the tests of managed runtimes share."""

from support import PROGRAMS

SOURCES = PROGRAMS / "runtimes"


def hot_line_of(source):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "// the hot line" in line)


def assert_shares(case, report, names):
    """The programs spend 600, 300 and 100 ms in three functions, whatever their start costs."""
    totals = [report.row(name)["total"] for name in names]
    case.assertGreater(sum(totals), 0.7)
    for total, share in zip(totals, (0.6, 0.3, 0.1)):
        case.assertAlmostEqual(total / sum(totals), share, delta=0.05)


def own_names(report):
    return {name for name in report.names() if not name.startswith("[")}
