string service_type
TreeItem[] arguments
