"""Reading lists of deals, and MetaTrader's reports."""
