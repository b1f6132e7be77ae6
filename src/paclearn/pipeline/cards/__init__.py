"""A model as a CSV file that people edit in a spreadsheet, or type in."""
