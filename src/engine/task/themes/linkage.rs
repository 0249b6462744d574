//! Agglomerative clustering with average linkage, by the nearest-neighbour chain.

/// Merges clusters for as long as two have a mean similarity of `threshold`. `similarities` is a
/// symmetric matrix. The time grows with its size.
pub(super) fn average_linkage(mut similarities: Vec<Vec<f32>>, threshold: f32) -> Vec<Vec<usize>> {
    // A cluster is empty once it has been merged into another, or has been found complete.
    let mut open = Vec::from_iter((0..similarities.len()).map(|item| vec![item]));
    let (mut complete, mut chain) = (Vec::new(), Vec::<usize>::new());
    while let Some(last) = chain.pop().or_else(|| open.iter().position(|own| !own.is_empty())) {
        let (row, previous) = (&similarities[last], chain.last().copied());
        // A tie goes to the previous link, so the chain cannot run in a circle.
        let others = (0..open.len()).filter(|&at| at != last && !open[at].is_empty());
        let nearer = |best: usize, next: usize| if row[next] > row[best] { next } else { best };
        let nearest = previous.into_iter().chain(others).reduce(nearer);
        match nearest.filter(|&nearest| row[nearest] >= threshold) {
            None => complete.push(std::mem::take(&mut open[last])),
            Some(nearest) if Some(nearest) == previous => {
                chain.pop();
                let members = std::mem::take(&mut open[last]);
                let share = members.len() as f32 / (members.len() + open[nearest].len()) as f32;
                open[nearest].extend(members);
                for (other, added) in std::mem::take(&mut similarities[last]).iter().enumerate() {
                    if !open[other].is_empty() {
                        let own = similarities[nearest][other];
                        let mean = own + share * (added - own);
                        (similarities[nearest][other], similarities[other][nearest]) = (mean, mean);
                    }
                }
                // Rounding can make the new cluster nearest to an earlier link.
                chain.clear();
            }
            Some(nearest) => chain.extend([last, nearest]),
        }
    }
    complete
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clusters(places: &[f32], threshold: f32) -> Vec<Vec<usize>> {
        let row = |own: &f32| places.iter().map(|other| -(own - other).abs()).collect();
        let mut clusters = average_linkage(places.iter().map(row).collect(), threshold);
        clusters.iter_mut().for_each(|cluster| cluster.sort_unstable());
        clusters.sort();
        clusters
    }

    #[test]
    fn the_mean_distance_decides_and_not_the_nearest_member() {
        let places = [0.0, 10.0, 1.0, 10.5, 2.9, 30.0];
        assert_eq!(clusters(&places, -2.0), [vec![0, 2], vec![1, 3], vec![4], vec![5]]);
        assert_eq!(clusters(&places, -2.5), [vec![0, 2, 4], vec![1, 3], vec![5]]);
    }

    #[test]
    fn ties_and_failed_numbers_end_too() {
        assert_eq!(clusters(&[1.0; 5], -1.0), [vec![0, 1, 2, 3, 4]]);
        assert_eq!(clusters(&[f32::NAN; 3], -1.0).len(), 3);
        assert!(clusters(&[], -1.0).is_empty());
    }
}
