# Visual randomisation: how the place and the colour camera may look. The physics stay nominal.
format: 1
ground_color: [{min: 0.15, max: 0.8}, {min: 0.15, max: 0.8}, {min: 0.15, max: 0.8}]
sky_color: [{min: 0.15, max: 0.9}, {min: 0.15, max: 0.9}, {min: 0.15, max: 0.9}]
texture_pattern: {min: 0, max: 1000000}
texture_contrast: {min: 0, max: 0.7}
texture_tint: {min: 0, max: 0.5}
texture_size_m: {min: 0.05, max: 0.8}
backdrop_contrast: {min: 0, max: 0.9}
light_intensity: {min: 0.5, max: 1.5}
light_ambient: {min: 0.25, max: 0.9}
light_azimuth_deg: {min: -180, max: 180}
light_elevation_deg: {min: 20, max: 90}
light_temperature_k: {min: 3500, max: 9000}
camera_exposure_ev: {min: -1, max: 1}
camera_hue_deg: {min: -12, max: 12}
camera_saturation: {min: 0.5, max: 1.2}
camera_blur_px: {min: 0, max: 1.2}
camera_grain: {min: 0, max: 0.04}
camera_offset_m: [{min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}, {min: -0.02, max: 0.02}]
camera_tilt_deg: [{min: -2, max: 2}, {min: -3, max: 3}, {min: -2, max: 2}]
