"""Driving the user's Chromium with Playwright."""
