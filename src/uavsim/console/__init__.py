"""The operator's console: pages in a browser, on the services of the operator API."""
