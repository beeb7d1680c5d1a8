/**
 * What the user asks for, and reading it.
 *
 * <p>A file becomes a {@link dev.phasebench.plan.PlanDocument}, which already holds placeholders in place of secrets
 * and the home folder, and that becomes a {@link dev.phasebench.plan.Plan}. Only a launch fills the placeholders in, so
 * nothing in between can leak a secret.
 */
@NullMarked
package dev.phasebench.plan;

import org.jspecify.annotations.NullMarked;
