"""What runs leave behind: tables and reports."""
