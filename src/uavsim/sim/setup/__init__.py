"""From a reset's settings to worlds that are ready to simulate."""
