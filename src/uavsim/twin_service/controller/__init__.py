"""The controller's side of the twin protocol: sources of DriveData, and their sender."""
