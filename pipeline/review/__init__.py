"""People's verdicts and corrections: the review sheet, on its way out and back."""
