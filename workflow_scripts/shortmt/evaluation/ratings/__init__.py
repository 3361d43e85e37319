"""Human evaluation: writes blind rating sheets, and reads the raters' scores back."""
