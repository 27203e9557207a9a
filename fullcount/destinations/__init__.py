"""Where readers get published data: queries, the warehouse and the report pages."""
