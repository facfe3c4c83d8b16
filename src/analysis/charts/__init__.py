"""Results in, charts, figures and tables out. Nothing is calculated here."""
