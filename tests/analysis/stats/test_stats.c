#include <math.h>

#include "common/sample.h"
#include "coordinator/analysis/stats/matrix.h"
#include "coordinator/analysis/stats/student.h"
#include "tests/support/test.h"

TEST(student_quantiles_match_the_published_table)
{
    ck_assert_double_eq_tol(student_quantile(0.975, 1), 12.706, 1e-3);
    ck_assert_double_eq_tol(student_quantile(0.975, 10), 2.228, 1e-3);
    ck_assert_double_eq_tol(student_quantile(0.0005, 2), -31.599, 1e-3);
    ck_assert_double_eq_tol(student_quantile(0.975, 1e5), 1.960, 1e-3);
    ck_assert_double_eq_tol(student_quantile(0.5, 4), 0, 1e-9);
}

TEST(student_tails_reach_both_ends)
{
    ck_assert_double_eq_tol(student_tail(1, 1), 0.25, 1e-9);
    ck_assert_double_eq_tol(student_tail(INFINITY, 3), 0, 1e-12);
    ck_assert_double_eq_tol(student_tail(-INFINITY, 3), 1, 1e-12);
}

TEST(a_sample_is_summarised_without_being_reordered)
{
    const double values[] = {9, 1, 4, 2};
    ck_assert_double_eq(sample_median(values, 4), 3);
    ck_assert_double_eq(sample_median(values, 3), 4);
    ck_assert_double_eq(sample_mean(values, 4), 4);
    ck_assert_double_eq_tol(sample_variance(values, 4), 38.0 / 3, 1e-12);
    ck_assert_double_nan(sample_median(values, 0));
}

TEST(huge_logarithms_become_shares)
{
    double values[] = {5000, 5000 + log(3)};
    ck_assert_double_eq_tol(sample_normalize_logs(values, 2), 5000 + log(4), 1e-9);
    ck_assert_double_eq_tol(values[1], 0.75, 1e-9);
}

TEST(a_factored_matrix_solves_and_inverts)
{
    const double matrix[] = {4, 2, 1, 2, 5, 3, 1, 3, 6};
    double factor[9];
    memcpy(factor, matrix, sizeof(factor));
    ck_assert_double_eq_tol(matrix_factor(factor, 3), log(67), 1e-12);

    double vector[] = {11, 21, 25};
    double inverse[9];
    matrix_solve_lower(factor, 3, vector);
    matrix_solve_upper(factor, 3, vector);
    matrix_invert(factor, 3, inverse);
    for (size_t i = 0; i < 3; i++) {
        ck_assert_double_eq_tol(vector[i], i + 1, 1e-12);
        for (size_t j = 0; j < 3; j++) {
            ck_assert_double_eq_tol(matrix_dot(&matrix[3 * i], &inverse[3 * j], 3), i == j, 1e-12);
        }
    }
}
