"""The one stage that repairs text and finds the reports in it, before any format sees it."""
