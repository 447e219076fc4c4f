"""A person's review: choosing records, writing them as a sheet, and taking the sheet back."""
