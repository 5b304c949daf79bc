"""The HeadLocNet module: its Logic, its result and its panel."""
