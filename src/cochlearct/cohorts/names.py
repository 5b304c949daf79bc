"""The names of what a batch writes."""

SCANS, EARS, CONTACTS = "scans.csv", "ears.csv", "contacts.csv"
SHEET = "contact-sheet.html"
KEY = "key.csv"
BY_SCAN = "by-scan"
UNLISTED = "no-longer-listed"

# In each scan's folder, beside what a run of that scan alone writes:
RECORD = "batch.json"
PICTURE = "{side}-ear.jpg"
