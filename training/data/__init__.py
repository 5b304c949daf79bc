"""Public scans, prepared as plain arrays so that training needs neither SimpleITK nor VTK."""
