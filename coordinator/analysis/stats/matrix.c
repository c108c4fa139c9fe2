#include "coordinator/analysis/stats/matrix.h"

#include <math.h>
#include <string.h>

#define SMALLEST_PIVOT_SHARE 1e-15

/* These two loops are unrolled so that compilers use vector instructions at -O2. */

double matrix_dot(const double *left, const double *right, size_t size)
{
    double sums[2] = {0, 0};
    for (size_t i = 0; i + 1 < size; i += 2) {
        sums[0] += left[i] * right[i];
        sums[1] += left[i + 1] * right[i + 1];
    }
    return sums[0] + sums[1] + (size % 2 ? left[size - 1] * right[size - 1] : 0);
}

void matrix_add_scaled(double *restrict sum, const double *restrict added, double scale,
                       size_t size)
{
    size_t i = 0;
    for (; i + 3 < size; i += 4) {
        sum[i] += scale * added[i];
        sum[i + 1] += scale * added[i + 1];
        sum[i + 2] += scale * added[i + 2];
        sum[i + 3] += scale * added[i + 3];
    }
    for (; i < size; i++) {
        sum[i] += scale * added[i];
    }
}

double matrix_factor(double *matrix, size_t size)
{
    double log_determinant = 0;
    for (size_t i = 0; i < size; i++) {
        double *row = &matrix[i * size];
        for (size_t j = 0; j < i; j++) {
            row[j] = (row[j] - matrix_dot(row, &matrix[j * size], j)) / matrix[j * size + j];
        }
        double pivot = fmax(row[i] - matrix_dot(row, row, i), SMALLEST_PIVOT_SHARE * row[i]);
        row[i] = sqrt(pivot);
        log_determinant += log(pivot);
    }
    return log_determinant;
}

void matrix_solve_lower(const double *factor, size_t size, double *vector)
{
    for (size_t i = 0; i < size; i++) {
        vector[i] = (vector[i] - matrix_dot(&factor[i * size], vector, i)) / factor[i * size + i];
    }
}

void matrix_solve_upper(const double *factor, size_t size, double *vector)
{
    for (size_t i = size; i-- > 0;) {
        double solved = vector[i] / factor[i * size + i];
        vector[i] = solved;
        for (size_t j = 0; j < i; j++) {
            vector[j] -= factor[i * size + j] * solved;
        }
    }
}

void matrix_invert(const double *factor, size_t size, double *inverse)
{
    /* Row i first holds column i of the inverse of L, which starts at the diagonal. */
    memset(inverse, 0, size * size * sizeof(*inverse));
    for (size_t i = 0; i < size; i++) {
        double *row = &inverse[i * size];
        for (size_t j = i; j < size; j++) {
            double known = matrix_dot(&factor[j * size + i], &row[i], j - i);
            row[j] = ((i == j) - known) / factor[j * size + j];
        }
    }
    for (size_t i = 0; i < size; i++) {
        for (size_t j = i; j < size; j++) {
            double entry = matrix_dot(&inverse[i * size + j], &inverse[j * size + j], size - j);
            inverse[i * size + j] = entry;
            inverse[j * size + i] = entry;
        }
    }
}
