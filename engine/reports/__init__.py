"""Figures, tables, the map sheet, the report and the exports."""
