"""Samples and losses for the two HeadLocNet passes."""
