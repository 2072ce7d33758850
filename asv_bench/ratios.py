"""The ratios of a run, and their summary by family."""

from collections import Counter, defaultdict
from statistics import geometric_mean, median

from benchmarks.case import Case

Families = dict[str, dict[str, float]]
"""The ratio of each case, by family and name."""


def worst_of(ratios: dict[str, float]) -> tuple[float, str]:
    return min((ratio, name) for name, ratio in ratios.items())


class Ratios:
    """Another's time over ours, so that more than 1 is in our favour."""

    def __init__(self) -> None:
        self.families: Families = defaultdict(dict)
        self.skipped: Counter[str] = Counter()
        """How many cases, by what is missing."""
        self.failures: Counter[str] = Counter()

    def add(self, case: Case, ratio: float) -> None:
        self.families[case.family][case.name.partition(": ")[2]] = ratio

    def by_root(self) -> dict[str, Families]:
        roots: dict[str, Families] = defaultdict(dict)
        for family, ratios in self.families.items():
            roots[family.partition("/")[0]][family] = ratios
        return roots

    def print_summary(self) -> None:
        print(f"\n{'family':36}{'cases':>6}{'geometric mean':>16}{'median':>9}{'worst':>9}")
        for root, families in self.by_root().items():
            lines = {f"  {family}": ratios for family, ratios in families.items()}
            together = {f"{f}: {name}": r for f in families for name, r in families[f].items()}
            for label, ratios in ({root: together} | lines if len(lines) > 1 else families).items():
                mean, (worst, name) = geometric_mean(ratios.values()), worst_of(ratios)
                figures = f"{mean:16.3f}{median(ratios.values()):9.3f}{worst:9.3f}"
                print(f"{label:36}{len(ratios):6}{figures}  {name}")
        for missing, count in self.skipped.items():
            print(f"Skipped {count}: {missing}")
        for failure, count in self.failures.items():
            print(f"FAILED {count}: {failure}")
