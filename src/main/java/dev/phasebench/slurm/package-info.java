/** Runs launches as Slurm jobs, through sbatch, squeue and scancel. */
@NullMarked
package dev.phasebench.slurm;

import org.jspecify.annotations.NullMarked;
