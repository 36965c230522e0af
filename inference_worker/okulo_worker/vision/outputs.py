"""Names of the networks' outputs. Each is the probability of one yes-or-no question."""

# Whether the stage is above 0, 1, 2 and 3.
STAGE_OUTPUTS = ("any", "referable", "severe", "proliferative")
OEDEMA_OUTPUTS = ("oedema", "centre_oedema")
FINDINGS = ("glaucoma", "amd", "cataract", "myopia")
GRADER_OUTPUTS = STAGE_OUTPUTS + OEDEMA_OUTPUTS + FINDINGS

FAULTS = ("blurred", "dark", "glare", "off_centre")
GATE_OUTPUTS = ("fundus", "oct", "gradable", *FAULTS, "left_eye")
