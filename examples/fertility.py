"""How births per woman spread across countries, by year.

The data are the World Bank's (World Development Indicators), as shipped with statsmodels.
"""

from statsmodels.datasets import fertility

import nanstats

rates = fertility.load_pandas().data.set_index("Country Name").loc[:, "1960":"2011"]
low, middle, high = nanstats.nanpercentile(rates, [10, 50, 90], axis=0)

print("year  missing   10%  median   90%")
for i in range(0, rates.shape[1], 10):
    missing = rates.iloc[:, i].isna().sum()
    print(f"{rates.columns[i]}  {missing:7}  {low[i]:4.2f}  {middle[i]:6.2f}  {high[i]:4.2f}")
