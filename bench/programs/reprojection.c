// The robust reprojection error of a bundle adjustment, by the cameras and the points that they see.
#include "harness.h"

typedef struct {
  double rotation[3]; // An axis, scaled by the angle.
  double centre[3];
  double focal_length;
  double distortion[2];
} Camera;

typedef struct {
  int camera, point;
  double pixel[2];
} Sighting;

static double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void cross(double out[3], const double a[3], const double b[3]) {
  out[0] = a[1] * b[2] - a[2] * b[1];
  out[1] = a[2] * b[0] - a[0] * b[2];
  out[2] = a[0] * b[1] - a[1] * b[0];
}

// Rodrigues' formula, or its first-order form for a tiny angle.
static void rotate(double out[3], const double rotation[3], const double v[3]) {
  double squared = dot(rotation, rotation), across[3];
  cross(across, rotation, v);
  if (squared < 1e-16) {
    for (int i = 0; i < 3; i++)
      out[i] = v[i] + across[i];
    return;
  }
  double angle = sqrt(squared), cosine = cos(angle), sinc = sin(angle) / angle;
  double along = dot(rotation, v) * (1 - cosine) / squared;
  for (int i = 0; i < 3; i++)
    out[i] = cosine * v[i] + sinc * across[i] + along * rotation[i];
}

static void project(double pixel[2], const Camera *camera, const double point[3]) {
  double relative[3], seen[3];
  for (int i = 0; i < 3; i++)
    relative[i] = point[i] - camera->centre[i];
  rotate(seen, camera->rotation, relative);
  double u = seen[0] / seen[2], v = seen[1] / seen[2], squared = u * u + v * v;
  double scale = camera->focal_length * (1 + squared * (camera->distortion[0] + squared * camera->distortion[1]));
  pixel[0] = scale * u;
  pixel[1] = scale * v;
}

static double huber(double squared) { return squared <= 1 ? squared : 2 * sqrt(squared) - 1; }

static double reprojection_error(const Camera *cameras, const double *points, const Sighting *sightings, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const Sighting *sighting = &sightings[i];
    double pixel[2];
    project(pixel, &cameras[sighting->camera], &points[3 * sighting->point]);
    double du = pixel[0] - sighting->pixel[0], dv = pixel[1] - sighting->pixel[1];
    total += huber(du * du + dv * dv);
  }
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int camera_count = 100, point_count = 20000, sighting_count = 160000;
static Sighting *tracks;

// The inputs are the cameras, then the points.
static size_t first_point(void) { return camera_count * sizeof(Camera) / sizeof(double); }

static double *setup(size_t *count) {
  *count = first_point() + 3 * point_count;
  double *x = uniform_array(*count, -1, 1);
  Camera *cameras = (Camera *)x;
  for (int c = 0; c < camera_count; c++) {
    for (int i = 0; i < 3; i++)
      cameras[c].rotation[i] *= 0.2;
    cameras[c].centre[2] -= 6;
    cameras[c].focal_length = uniform(400, 600);
    cameras[c].distortion[0] *= 0.1;
    cameras[c].distortion[1] *= 0.01;
  }

  tracks = malloc(sighting_count * sizeof(Sighting));
  for (int i = 0; i < sighting_count; i++) {
    Sighting *sighting = &tracks[i];
    sighting->camera = (int)uniform(0, camera_count);
    sighting->point = i / (sighting_count / point_count);
    project(sighting->pixel, &cameras[sighting->camera], x + first_point() + 3 * sighting->point);
    sighting->pixel[0] += uniform(-1, 1);
    sighting->pixel[1] += uniform(-1, 1);
  }
  return x;
}

static double primal(const double *x) {
  return reprojection_error((const Camera *)x, x + first_point(), tracks, sighting_count);
}

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)reprojection_error, enzyme_dup, x, dx, enzyme_dup, x + first_point(), dx + first_point(),
                    enzyme_const, tracks, sighting_count);
}
