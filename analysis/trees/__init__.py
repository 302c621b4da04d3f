"""Call trees and flat tables: callers, transforms, estimated stacks, and which rows are open."""
