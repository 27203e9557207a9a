"""The record of what is published, and of every attempt and decision."""
