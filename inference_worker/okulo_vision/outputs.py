"""Names the networks' outputs. Each is the probability of one yes-or-no question."""

# Whether the stage is above 0, 1, 2 and 3.
STAGE_OUTPUTS = ("any", "referable", "severe", "proliferative")
REFERABLE = 1 + STAGE_OUTPUTS.index("referable")
PROLIFERATIVE = 1 + STAGE_OUTPUTS.index("proliferative")
# The stage outputs sum to the expected stage. These name the thresholds on that sum.
STAGE_CUTS = ("stage_1", "stage_2", "stage_3", "stage_4")
OEDEMA_OUTPUTS = ("oedema", "centre_oedema")
LASER = "laser"
FINDINGS = ("glaucoma", "amd", "cataract", "myopia", LASER)
GRADING_OUTPUTS = STAGE_OUTPUTS + OEDEMA_OUTPUTS + FINDINGS

# Which of these is the worst, given that a photograph is poor.
FAULTS = ("blurred", "dark", "glare", "off_centre")
# Whether each is in view, and clear enough to grade.
PARTS = ("macula", "disc")
GATE_OUTPUTS = ("fundus", "oct", "gradable", *FAULTS, "left_eye", *PARTS)

# These are maps.
LESIONS = ("microaneurysm", "haemorrhage", "hard_exudate", "soft_exudate")
LANDMARKS = ("disc", "fovea")
