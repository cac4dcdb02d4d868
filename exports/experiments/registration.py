"""What experiments add to the rest of the product."""

from core.slots import fill_slot

fill_slot("sidebar.project", "exports/experiments/sidebar.html", order=45)
