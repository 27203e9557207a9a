# Loads the project at FULLCOUNT_PROJECT, or else the demo in ./demo, which it creates if need be.
load_from:
  - python_module:
      module_name: orchestration_assets.workspace
      location_name: fullcount
