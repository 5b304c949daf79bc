"""The methods of Zhang et al. 2020 and Wang et al. 2019, trained as published."""
