"""Pages, plots and exports of finished models."""
