"""Icons, styles, translations, presets and help."""
