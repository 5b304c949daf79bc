"""The CochlearMAR module: its Logic, its result, its views and its panel."""
