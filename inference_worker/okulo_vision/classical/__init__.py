"""The hybrid paper's image analysis, which uses no learning. It needs the train extra's libraries."""
