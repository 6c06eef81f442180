"""Cheap lower bounds on the distance between two tracks.

Every measure here pairs each point of one track with some point of the other, and then takes the largest
distance or the sum. So each point's distance to any shape that encloses the other track bounds its share.
Three such shapes are kept for every track, each tighter and dearer than the last: a frame, slabs and
capsules. Bounds are straight lines through the Earth, which are never longer than great circles.
"""

SLACK_M = 2.0  # float32 places a point on the Earth to within half a metre
SLACK_SHARE = 1e-5  # and its sums of distances are right to this share
DTW, FRECHET, HAUSDORFF, STRETCH, SEPARATION, LCSS, EDR = range(7)
