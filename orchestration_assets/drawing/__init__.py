"""The typed graph, as Mermaid and as SVG."""
