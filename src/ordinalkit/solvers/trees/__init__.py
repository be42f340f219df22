"""Growing and evaluating trees and other weak learners."""
