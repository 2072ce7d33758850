"""The cases of the sums, moments, extremes and robust statistics."""

from .cases import Case, few_holes, frames, noise, scenes, table, temperature

SUMMARIES = ["nansum", "nanmean", "nanstd", "nanmax", "nanargmin", "nancount"]
ROBUST = ["nanmad", "sigma_clipped_stats", "sigma_clip"]

SUMMARY_CASES = [
    Case("stack", frames, (7, 1300, 1400), "f4", 0),
    Case("stack", frames, (100, 400, 410), "f4", 0),
    Case("stack", frames, (31, 700, 650), ">f4", 0),
    Case("climate", temperature, (11000, 30, 40), "f4", 0),
    Case("tiles", noise, (3000, 4096), "f4", -1),
    Case("middle axis", noise, (300, 75, 410), "f4", 1),
    Case("image", few_holes, (4000, 4100), "f4", None),
    Case("satellite", scenes, (60, 450, 450), "i2", 0),
    Case("table", table, (400_000, 20), "f8", 1),
    Case("table", table, (400_000, 20), "f8", 0),
    Case("table", table, (50_000, 130), "f8", 1),
    Case("table", table, (2_000_000, 3), "f8", 1),
    Case("table", table, (2_000_000, 3), "f8", 0),
    Case("loop", noise, (100,), "f8", None),
]
