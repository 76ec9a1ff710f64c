"""The console's look. Colours and layout classes are in static/console.css."""

from nicegui import ui

LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" aria-hidden="true">'
    '<rect width="32" height="32" rx="8" fill="#2563eb"/>'
    '<path d="M16 6l8 19-8-4.5L8 25z" fill="#fff"/></svg>'
)
# For lines of plots and maps. Each reads on both the light and the dark ground.
SERIES = ("#3b82f6", "#f59e0b", "#10b981", "#ec4899", "#8b5cf6", "#06b6d4", "#ef4444", "#84cc16")


def apply() -> None:
    ui.colors(primary="#2563eb", negative="#d92d20", positive="#15803d", warning="#b45309")
    ui.add_head_html('<link rel="stylesheet" href="/console/static/console.css">')
    ui.add_head_html('<link rel="stylesheet" href="/console/static/library.css">')
